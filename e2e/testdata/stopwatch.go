// Stopwatch runs each of its arguments as a command, in turn, and prints their median milliseconds.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const rounds = 101

func main() {
	commands := os.Args[1:]
	times := make([][]time.Duration, len(commands))
	for range rounds {
		for i, line := range commands {
			words := strings.Fields(line)
			command := exec.Command(words[0], words[1:]...)
			command.Stderr = os.Stderr
			start := time.Now()
			if err := command.Run(); err != nil {
				log.Fatal(line, ": ", err)
			}
			times[i] = append(times[i], time.Since(start))
		}
	}
	for _, taken := range times {
		slices.Sort(taken)
		fmt.Println(taken[rounds/2].Seconds() * 1000)
	}
}
