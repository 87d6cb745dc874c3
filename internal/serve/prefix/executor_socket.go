package prefix

import (
	"bufio"
	"bytes"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/net/websocket"

	"picket/internal/agent/codex"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
)

// ExecuteForLaunch is the executor that `picket codex` starts before it becomes Codex. It serves
// the first WebSocket that knows the secret path, and then listens no more: the executor's own
// requests are not confined, so no command may ever reach it.
func ExecuteForLaunch(dirs home.Dirs, path string) error {
	inherited := os.NewFile(codex.ListenerFD, "socket")
	listener, err := net.FileListener(inherited)
	inherited.Close()
	if err != nil {
		return err
	}
	agent := os.Getppid()
	first := make(chan *websocket.Conn)
	handOver := websocket.Server{Handler: func(conn *websocket.Conn) {
		first <- conn
		select {} // to return would close it
	}}
	admit := func(reply http.ResponseWriter, request *http.Request) {
		if subtle.ConstantTimeCompare([]byte(request.URL.Path), []byte(path)) != 1 {
			http.NotFound(reply, request)
			return
		}
		handOver.ServeHTTP(reply, request)
	}
	server := &http.Server{Handler: http.HandlerFunc(admit), ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // Codex runs no command if it cannot connect
	for os.Getppid() == agent {
		select {
		case conn := <-first:
			listener.Close()
			return executeOver(dirs, conn)
		case <-time.After(lookEvery):
		}
	}
	return nil
}

// executeOver turns each message into a line, and each line into a message.
func executeOver(dirs home.Dirs, conn *websocket.Conn) error {
	conn.MaxPayloadBytes = strictjson.MaxSize
	requests, requestsEnd := io.Pipe()
	go func() {
		defer requestsEnd.Close()
		var message []byte
		for websocket.Message.Receive(conn, &message) == nil {
			line := bytes.ReplaceAll(message, []byte("\n"), []byte(" ")) // in JSON, only between values
			if _, err := requestsEnd.Write(append(line, '\n')); err != nil {
				return
			}
		}
	}()
	answers, answersEnd := io.Pipe()
	defer answersEnd.Close()
	go func() {
		defer answers.Close()
		lines := bufio.NewReader(answers)
		for {
			line, err := lines.ReadString('\n')
			if err != nil || websocket.Message.Send(conn, line) != nil {
				return
			}
		}
	}()
	return Execute(dirs, requests, answersEnd)
}
