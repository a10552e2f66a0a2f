// The tests know this file's line numbers.
package main

var sink int

func leaf(value int) {
	sink = value * 3
}

func middle(value int) {
	leaf(value + sink)
}

//go:noinline
func outer(value int) {
	middle(value)
	println(sink)
}

func main() {
	outer(7)
}
