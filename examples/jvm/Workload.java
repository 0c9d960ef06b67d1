import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Everyday Java for the given number of seconds. It prints the same line however long it runs. */
public class Workload {
	private static final Pattern PAIR = Pattern.compile("([a-z]+)=(\\d+)");

	private static long round() {
		StringBuilder text = new StringBuilder();
		for (int i = 0; i < 200; i++)
			text.append(String.format("%c%c=%d ", 'a' + i % 26, 'a' + i % 7, i * 7919 % 1009));
		Map<String, List<Integer>> groups = new TreeMap<>();
		for (Matcher pair = PAIR.matcher(text); pair.find();)
			groups.computeIfAbsent(pair.group(1), key -> new ArrayList<>()).add(Integer.parseInt(pair.group(2)));
		long sum = groups.values().stream().flatMap(List::stream).sorted().mapToLong(n -> n).sum();
		try {
			Integer.parseInt(text.substring(0, 4));
		} catch (NumberFormatException error) {
			sum += error.getMessage().length();
		}
		return sum + BigInteger.valueOf(sum).pow(40).toString().hashCode();
	}

	public static void main(String[] arguments) {
		long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
		long first = round();
		while (System.nanoTime() < end)
			if (round() != first)
				throw new AssertionError("a round gave another result");
		System.out.println("every round gave " + first);
	}
}
