// For `record --step`: exceptions that pass a destructor, and that leave the stepped function.
#include <cstdio>

static volatile int total;

namespace game {

struct guard {
	__attribute__((noipa)) ~guard() { total += 10; }
};

__attribute__((noipa)) void pitch(int ball)
{
	guard cleanup;
	throw ball;
}

__attribute__((noipa)) void score(int ball)
{
	total += ball;
}

__attribute__((noipa)) void play()
{
	try {
		pitch(1);
	} catch (int ball) {
		score(ball);
	}
}

} // namespace game

int main()
{
	game::play();
	std::printf("%d\n", total);
}
