// Reads a SARIF log into types that were generated from the 2.1.0 schema, and fails at a property
// that the schema lacks or gives another type.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/haya14busa/go-sarif/sarif"
)

func main() {
	decoder := json.NewDecoder(os.Stdin)
	decoder.DisallowUnknownFields()
	var read sarif.Sarif
	if err := decoder.Decode(&read); err != nil {
		log.Fatal(err)
	}
	if read.Version != sarif.The210 || len(read.Runs) != 1 {
		log.Fatal("not one run of SARIF 2.1.0")
	}
}
