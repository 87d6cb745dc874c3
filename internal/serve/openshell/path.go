package openshell

import (
	"fmt"
	"net/url"
	"strings"
)

// plainInPath are the bytes that OpenShell leaves unescaped in a path.
const plainInPath = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~!$&'()*+,;=:@"

// Respell returns an address with its path escaped as OpenShell does it before any middleware is
// asked, so that a receipt is for what the verifier will see. The paths that OpenShell
// shortens, those with dot segments, parameters or double slashes, get no receipt anyway.
func Respell(address string) string {
	target, err := url.Parse(address)
	if err != nil {
		return address // the signer refuses it
	}
	segments := strings.Split(target.EscapedPath(), "/")
	for i, escaped := range segments {
		plain, _ := url.PathUnescape(escaped) // it has just been escaped
		segments[i] = escapeSegment(plain)
	}
	target.RawPath = strings.Join(segments, "/")
	return target.String()
}

func escapeSegment(segment string) string {
	var escaped strings.Builder
	for _, b := range []byte(segment) {
		if strings.IndexByte(plainInPath, b) >= 0 {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}
