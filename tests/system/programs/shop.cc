// shop SECONDS: main calls checkout, which spends all the time in Basket::total.
#include <algorithm>
#include <ctime>
#include <string>
#include <vector>

namespace shop {
struct Basket {
	std::vector<unsigned> prices = std::vector<unsigned>(10000);

	__attribute__((noinline)) unsigned total(unsigned seed)
	{
		for (auto &price : prices)
			price = seed = seed * 1664525 + 1;
		std::sort(prices.begin(), prices.end());
		return prices[0];
	}
};

__attribute__((noinline)) unsigned checkout(unsigned seed)
{
	return Basket().total(seed) + 1;
}
}

int main(int, char **argv)
{
	for (unsigned seed = 1; std::clock() < std::stod(argv[1]) * CLOCKS_PER_SEC;)
		seed = shop::checkout(seed);
}
