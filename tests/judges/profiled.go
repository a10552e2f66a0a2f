// Writes its own CPU profile to profile.pb.gz.
package main

import (
	"os"
	"runtime/pprof"
)

var sink int

func step(i int) {
	sink += i * i % 7
}

func main() {
	file, err := os.Create("profile.pb.gz")
	if err != nil {
		panic(err)
	}
	defer file.Close()
	pprof.StartCPUProfile(file)
	defer pprof.StopCPUProfile()
	for i := 0; i < 300000000; i++ {
		step(i)
	}
}
