// The compiler writes this function's unwind tables, and does not know of the push in it.
__attribute__((noinline)) void pushes(void)
{
	__asm__ volatile("push $0\npop %%rax" ::: "rax");
}

int main(void)
{
	pushes();
	return 0;
}
