package downloads

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// ServesAgent says that this process's parent is an agent, whose own tools may
// have written files before its first command. Call it before [Session.Equip].
func (s *Session) ServesAgent() {
	s.began = time.Now().Add(clockTick - ageOf(os.Getppid())) // the kernel rounds a start down
}

// ageOf returns zero if the system does not say.
func ageOf(pid int) time.Duration {
	const (
		startField     = 19 // counted from the one after the program's name
		ticksPerSecond = 100
	)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(status[strings.LastIndex(string(status), ")")+1:]))
	uptime, _ := os.ReadFile("/proc/uptime")
	var now float64
	if _, err := fmt.Sscan(string(uptime), &now); err != nil || len(fields) <= startField {
		return 0
	}
	ticks, _ := strconv.ParseFloat(fields[startField], 64) // the kernel writes a number
	return time.Duration((now - ticks/ticksPerSecond) * float64(time.Second))
}
