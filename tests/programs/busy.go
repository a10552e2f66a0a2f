// Spins for a third of a second below a known chain of calls, one of them inlined.
package main

import "time"

var sink int

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

func foldedIn() {
	spin()
}

//go:noinline
func outer() {
	for round, start := 0, time.Now(); round < 100 || time.Since(start) < time.Second/3; round++ {
		foldedIn()
	}
}

func main() {
	outer()
}
