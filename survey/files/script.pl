my %counts;
open my $file, '<', 'text' or die;
while (<$file>) { $counts{$_}++ for /([a-z]+)/g }
eval { die "caught\n" };
print $@, map { "$_ $counts{$_}\n" } sort keys %counts;
