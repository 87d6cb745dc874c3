package runner

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	// stopwatchVariable makes the test binary a client, which prints its figures.
	stopwatchVariable = "PICKET_TEST_STOPWATCH"

	bytePort    = "7101" // sends one byte
	bulkPort    = "7102"
	bulkBytes   = 1 << 28
	connections = 200
)

func init() {
	host := os.Getenv(stopwatchVariable)
	if host == "" {
		return
	}
	if err := timeConnections(host); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

// timeConnections prints the median microseconds to a first byte, without and with a lookup, and bytes a second.
func timeConnections(host string) error {
	address := host
	if os.Getenv("HTTPS_PROXY") == "" {
		found, err := net.LookupHost(host)
		if err != nil {
			return err
		}
		address = found[0]
	}
	for _, target := range []string{address, host} {
		var times []float64
		for range connections {
			took, err := timeDownload(net.JoinHostPort(target, bytePort), 1)
			if err != nil {
				return err
			}
			times = append(times, float64(took.Nanoseconds())/1000)
		}
		fmt.Println(median(times))
	}
	took, err := timeDownload(net.JoinHostPort(address, bulkPort), bulkBytes)
	fmt.Println(bulkBytes / took.Seconds())
	return err
}

var downloadBuffer [256 << 10]byte

func timeDownload(address string, size int) (time.Duration, error) {
	start := time.Now()
	conn, reader, err := dialAsTold(address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	for size > 0 {
		n, err := reader.Read(downloadBuffer[:])
		if err != nil {
			return 0, err
		}
		size -= n
	}
	return time.Since(start), nil
}

// dialAsTold goes through the proxy that the variables name, as a client must under sandbox-runtime.
func dialAsTold(address string) (net.Conn, io.Reader, error) {
	proxy, _ := url.Parse(os.Getenv("HTTPS_PROXY"))
	conn, err := net.Dial("tcp", cmp.Or(proxy.Host, address))
	if err != nil || proxy.Host == "" {
		return conn, conn, err
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address}
	request.Header = http.Header{}
	password, _ := proxy.User.Password()
	request.SetBasicAuth(proxy.User.Username(), password)
	request.Header.Set("Proxy-Authorization", request.Header.Get("Authorization"))
	if err := request.Write(conn); err != nil {
		return nil, nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy answers %s", response.Status)
	}
	return conn, reader, err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (n *internet) serveBytes(port string, size int) {
	listener, err := net.Listen("tcp", net.JoinHostPort(goodAddress, port))
	n.must(err)
	n.Cleanup(func() { listener.Close() })
	block := make([]byte, min(size, len(downloadBuffer)))
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			for sent := 0; sent < size && err == nil; sent += len(block) {
				_, err = conn.Write(block)
			}
			conn.Close()
		}
	}()
}

// compareConnections has a client take turns outside and in a sandbox. Each ratio is the median of the rounds'.
func compareConnections(b *testing.B, sandbox func(*internet) func(script string) string) {
	n := newInternet(newRig(b, os.Geteuid(), best()))
	n.serveBytes(bytePort, 1)
	n.serveBytes(bulkPort, bulkBytes)
	client, err := os.Executable()
	n.must(err)
	script := stopwatchVariable + "=good.example " + client
	figures := func(output string) (f [3]float64) {
		if _, err := fmt.Fscan(strings.NewReader(output), &f[0], &f[1], &f[2]); err != nil {
			b.Fatal(output)
		}
		n.Take()
		return f
	}
	confined := sandbox(n)
	var ratios [3][]float64
	var bareTimes []float64
	for b.Loop() {
		bare := figures(n.outside(script))
		for i, figure := range figures(confined(script)) {
			ratios[i] = append(ratios[i], figure/bare[i])
		}
		bareTimes = append(bareTimes, bare[0])
	}
	b.ReportMetric(median(bareTimes), "bare-us")
	b.ReportMetric(median(ratios[0]), "x-connect")
	b.ReportMetric(median(ratios[1]), "x-lookup-connect")
	b.ReportMetric(100*median(ratios[2]), "%-throughput")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkFilter compares connections to an allowed host with unconfined ones: the time to the first byte,
// and the speed of a long download.
func BenchmarkFilter(b *testing.B) {
	compareConnections(b, func(n *internet) func(string) string { return n.filteredSession("good.example").runs })
}

// BenchmarkPeerFilter does the same for Anthropic's sandbox-runtime, whose proxy looks the name up each time.
func BenchmarkPeerFilter(b *testing.B) {
	tools, _ := filepath.Abs(cmp.Or(os.Getenv("PICKET_TOOLS"), "../../../.tools"))
	peer := filepath.Join(tools, "sandbox-runtime/node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js")
	if _, err := os.Stat(peer); err != nil {
		b.Skip("make bench installs the peer")
	}
	compareConnections(b, func(n *internet) func(string) string {
		n.use("node")
		n.use("socat")
		n.write("~/peer.json", `{"network": {"allowedDomains": ["good.example"], "deniedDomains": []},
			"filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}`)
		return func(script string) string {
			return n.succeeds("env", "node", peer, "--settings", n.path("~/peer.json"), "-c", script)
		}
	})
}
