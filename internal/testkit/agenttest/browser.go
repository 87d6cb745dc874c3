package agenttest

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// A Browser is a headless Chromium with one page, driven over its debugging pipe.
type Browser struct {
	// Requests holds the address of everything that the page has asked for.
	Requests []string

	w        *World
	commands *os.File
	answers  *bufio.Reader
	page     string
	lastID   int
	visits   int // how often the page has been replaced
}

// Browse opens a file, and waits until it has loaded.
func (w *World) Browse(path string) *Browser {
	w.t.Helper()
	argv := []string{
		w.Need("chromium", "install Chromium"),
		"--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run",
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND",
		"--hide-scrollbars", "--user-data-dir=" + filepath.Join(w.Root, "chromium"),
	}
	if os.Geteuid() == 0 {
		argv = append(argv, "--no-sandbox") // it does not start as root otherwise
	}
	theirCommands, commands, err := os.Pipe()
	w.must(err)
	answers, theirAnswers, err := os.Pipe()
	w.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	chromium := w.Command(ctx, argv...)
	chromium.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	w.must(chromium.Start())
	theirCommands.Close()
	theirAnswers.Close()
	w.t.Cleanup(func() {
		cancel()
		_ = chromium.Wait() // it was killed
		commands.Close()
		answers.Close()
	})

	b := &Browser{w: w, commands: commands, answers: bufio.NewReader(answers)}
	target := b.Do("Target.createTarget", Object{"url": "about:blank"}).Text("targetId")
	b.page = b.Do("Target.attachToTarget", Object{"targetId": target, "flatten": true}).Text("sessionId")
	b.Do("Network.enable", Object{})
	b.Do("Page.enable", Object{})
	b.Do("Page.navigate", Object{"url": "file://" + w.Path(path)})
	loaded := func() bool { return b.Eval(`location.protocol + document.readyState`) == "file:complete" }
	w.WaitFor("the page to load", loaded)
	return b
}

// Visit is [Browser.Do] for a command that replaces the page. It waits until the next one has loaded.
func (b *Browser) Visit(method string, params Object) {
	b.w.t.Helper()
	before := b.visits
	b.Do(method, params)
	b.w.WaitFor("the next page", func() bool {
		b.Do("Browser.getVersion", Object{}) // reads the events; a script could be cut off with its page
		return b.visits > before && b.Eval(`document.readyState`) == "complete"
	})
}

// Back does what the browser's button does.
func (b *Browser) Back() {
	b.w.t.Helper()
	history := b.Do("Page.getNavigationHistory", Object{})
	entries, _ := history.Get("entries").([]any)
	current, _ := history.Get("currentIndex").(float64)
	previous, _ := entries[int(current)-1].(Object)
	b.Visit("Page.navigateToHistoryEntry", Object{"entryId": previous["id"]})
}

// Do sends a command of the DevTools protocol, and returns its result.
func (b *Browser) Do(method string, params Object) Event {
	b.w.t.Helper()
	b.lastID++
	command := Object{"id": b.lastID, "method": method, "params": params}
	if b.page != "" {
		command["sessionId"] = b.page
	}
	_, err := b.commands.WriteString(JSON(command) + "\x00")
	b.w.must(err)
	for {
		text, err := b.answers.ReadBytes(0)
		b.w.must(err)
		var answer Event
		b.w.must(json.Unmarshal(text[:len(text)-1], &answer.Fields))
		if answer.Text("method") == "Network.requestWillBeSent" {
			b.Requests = append(b.Requests, answer.Text("params", "request", "url"))
		}
		if answer.Text("method") == "Page.frameNavigated" {
			b.visits++
		}
		if answer.Get("id") != float64(b.lastID) {
			continue
		}
		result, ok := answer.Get("result").(Object)
		if !ok || result["exceptionDetails"] != nil {
			b.w.t.Fatalf("%s: %s", method, text)
		}
		return Event{Fields: result}
	}
}

// Eval returns the value of a JavaScript expression in the page, as text.
func (b *Browser) Eval(expression string) string {
	b.w.t.Helper()
	reply := b.Do("Runtime.evaluate", Object{"expression": expression, "returnByValue": true})
	return fmt.Sprint(reply.Get("result", "value"))
}

// Picture returns the page as a PNG of the given size.
func (b *Browser) Picture(width, height int) []byte {
	b.w.t.Helper()
	screen := Object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}
	b.Do("Emulation.setDeviceMetricsOverride", screen)
	picture, err := base64.StdEncoding.DecodeString(b.Do("Page.captureScreenshot", Object{}).Text("data"))
	b.w.must(err)
	return picture
}
