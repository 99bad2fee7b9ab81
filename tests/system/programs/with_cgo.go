// Built with shop.go, this makes the system's linker link it.
package main

// static int nothing(void) { return 0; }
import "C"

func init() {
	C.nothing()
}
