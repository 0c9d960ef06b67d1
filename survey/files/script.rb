fiber = Fiber.new { Fiber.yield 3**2000 }
puts fiber.resume % 10**50, File.read("text").scan(/[a-z]+/).tally.sort.inspect
begin
  raise "caught"
rescue => error
  puts error
end
