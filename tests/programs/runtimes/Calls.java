// Calls between interpreted, compiled and native code. It warms up, and waits for the file `change`.
// In the rounds after that, compiled code meets a null and a new class, and is deoptimized.
import java.io.File;

public class Calls {
	interface Shape { int sides(); }
	static class Square implements Shape { public int sides() { return 4; } }
	static class Triangle implements Shape { public int sides() { return 3; } }

	static final RuntimeException PROBLEM = new RuntimeException();
	static Shape shape = new Square();
	static int[] box = {1};

	static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
	static int many(int a, long b, int c, int d, int e, int f, int g, int h) { return fib(a) + (int)b + h; }
	static int interpreted(int n) { int local = many(n, 2, 3, 4, 5, 6, 7, 8); return local + fib(n); }
	static int thrower(int n) { if (n > 0) throw PROBLEM; return n; }
	static int catcher(int n) { try { return thrower(n); } catch (RuntimeException e) { return fib(3); } }
	static int inlined() { return shape.sides() + fib(2); }
	static int fragile() { return inlined() + 1; }
	static int unboxed() { try { return box[0]; } catch (NullPointerException e) { return 1; } }

	int round(int n) {
		return interpreted(n) + fragile() + catcher(n) + unboxed() + (System.nanoTime() == 0 ? 1 : 0);
	}

	public static void main(String[] args) throws Exception {
		Calls calls = new Calls();
		Shape other = new Triangle();
		for (int i = 0; i < 50000; i++)
			calls.round(4);
		// Reflection enters Java code from the JVM's own.
		Calls.class.getDeclaredMethod("round", int.class).invoke(calls, 4);
		new File("ready").createNewFile();
		while (!new File("change").exists())
			Thread.sleep(10);
		int sum = calls.round(4);
		shape = other;
		box = null;
		System.out.println(sum + calls.round(4) + calls.round(4));
	}
}
