package shim

import (
	"bytes"
	"testing"
)

func FuzzARequestIsReadAsItWasWritten(f *testing.F) {
	whole := Request{Token: "t", Name: "gh", Dir: "/", Files: []int{0, 63}, Args: []string{"", "\xff"}}
	if _, err := ParseRequest(whole.Encode()[HeaderSize:]); err != nil {
		f.Fatal(err)
	}
	f.Add(whole.Encode()[HeaderSize:])
	for _, body := range []string{"", "a\x00b\x00c\x009\x00", "a\x00b\x00c\x001\x00256\x000\x000\x00"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := ParseRequest(body)
		if err != nil {
			return
		}
		frame := request.Encode()
		again, err := ParseRequest(frame[HeaderSize:])
		_, size := ParseHeader(frame)
		if err != nil || size != len(frame)-HeaderSize || !bytes.Equal(again.Encode(), frame) {
			t.Errorf("got %+v, %v from %+v", again, err, request)
		}
		for _, number := range request.Files {
			if number > MaxFileNumber {
				t.Errorf("got the file number %d", number)
			}
		}
	})
}
