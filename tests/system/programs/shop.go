// shop SECONDS: main calls checkout, which spends all the time in total.
package main

import (
	"os"
	"time"
)

//go:noinline
func total(items int) int {
	sum := 1
	for i := 0; i < items; i++ {
		sum = sum*sum*3 + 1
	}
	return sum
}

//go:noinline
func checkout() int {
	return total(1000000) + 1
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	for start := time.Now(); time.Since(start) < length; {
		checkout()
	}
}
