print(factor(2^101 - 1));
print(Mod(3, 10^200 + 357)^(10^150));
print(sqrtint(7^4000) % 10^50);
print(gcd(3^3000 - 1, 3^2000 - 1) % 10^50);
quit
