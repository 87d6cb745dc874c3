package early

import (
	"strconv"
	"testing"
	"unicode/utf8"

	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/serve/daemon"
)

func TestAgreesWithTheRestOfPicket(t *testing.T) {
	t.Parallel()
	if want := strconv.Itoa(daemon.Protocol); Protocol != want {
		t.Errorf("got protocol %s, want %s", Protocol, want)
	}
	values := []string{"", "relative", "/absolute"}
	for i := range 27 {
		env := map[string]string{"HOME": values[i%3], "PICKET_HOME": values[i/3%3], "XDG_STATE_HOME": values[i/9]}
		want := "/"
		if dirs, err := home.Find(func(name string) string { return env[name] }); err == nil {
			want = dirs.Socket()
		}
		if got := Socket(func(name string) (string, bool) { return env[name], true }); got != want {
			t.Errorf("%v: got the socket %s, want %s", env, got, want)
		}
	}
}

func FuzzQuote(f *testing.F) {
	f.Add("a\"}\n{\\u0000\x00\x1f\x7f é\u2028")
	f.Add("\xe2\x80\"\xff\\")
	f.Fuzz(func(t *testing.T, text string) {
		var got string
		if err := strictjson.Unmarshal(quote(nil, text), &got); err != nil || utf8.ValidString(text) && got != text {
			t.Errorf("got %q, %v, want %q", got, err, text)
		}
	})
}
