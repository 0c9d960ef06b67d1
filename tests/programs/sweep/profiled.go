// Some everyday work under Go's own profiler. It prints the same line however often it is run.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"runtime/pprof"
	"sort"
)

func round() string {
	items := map[string][]int{}
	for i := 0; i < 300; i++ {
		key := fmt.Sprint(i % 17)
		items[key] = append(items[key], i*7919%1009)
		sort.Ints(items[key])
	}
	text, _ := json.Marshal(items)
	done := make(chan []byte)
	go func() { done <- new(big.Int).Exp(big.NewInt(7), big.NewInt(999), nil).Bytes() }()
	return fmt.Sprintf("%x", sha256.Sum256(append(text, <-done...)))
}

func main() {
	pprof.StartCPUProfile(io.Discard)
	first := round()
	for i := 0; i < 200; i++ {
		if round() != first {
			panic("a round gave another result")
		}
	}
	pprof.StopCPUProfile()
	fmt.Println(first)
}
