local count = 0
for line in io.lines("text") do count = count + #line:gsub("%a+", string.upper) end
local next_square = coroutine.wrap(function() for i = 1, 999 do coroutine.yield(math.floor(i ^ 2 / 3)) end end)
for _ = 1, 999 do count = count + next_square() end
print(count, pcall(error, "caught"))
