// Makes the folder `ready`, and spins in optimized code a few calls deep. Needs --allow-natives-syntax.
function spin(forever) { while (forever); }
function descend(depth, forever) { return depth ? descend(depth - 1, forever) + 1 : spin(forever); }

%NeverOptimizeFunction(descend);
%PrepareFunctionForOptimization(spin);
descend(3, false);
%OptimizeFunctionOnNextCall(spin);
descend(3, false);
require("fs").mkdirSync("ready");
descend(3, true);
