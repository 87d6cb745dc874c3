package strictjson_test

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/base/bulk"
	"picket/internal/base/strictjson"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestUnmarshal(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ text, wantError string }{
		"at the depth limit":     {nested(strictjson.MaxDepth), ""},
		"past the depth limit":   {nested(strictjson.MaxDepth + 1), "limit of 200"},
		"wide but flat":          {"[" + strings.Repeat("{},", 1000) + "{}]", ""},
		"brackets in a string":   {`"` + strings.Repeat("[", 1000) + `"`, ""},
		"duplicate key":          {`{"a":1,"a":2}`, "duplicate"},
		"duplicate by an escape": {`{"a":1,"\u0061":2}`, "duplicate"},
		"two values":             {`{} {}`, "after top-level value"},
	} {
		var value any
		err := strictjson.Unmarshal([]byte(test.text), &value)
		if (err != nil) != (test.wantError != "") || err != nil && !strings.Contains(err.Error(), test.wantError) {
			t.Errorf("%s: got error %v, want %q", name, err, test.wantError)
		}
	}
}

func TestAHugeValueIsReadAndWrittenLikeASmallOne(t *testing.T) {
	t.Parallel()
	padding := strings.Repeat("x", bulk.Huge)
	var value any
	if err := strictjson.Unmarshal([]byte(`{"b":["\ud83d\n`+"\xff"+padding+`",1],"\u0061":""}`), &value); err != nil {
		t.Fatal(err)
	}
	got, err := strictjson.MarshalLine(value, bulk.Huge+1)
	if want := `{"a":"","b":["` + "\ufffd\\n\ufffd" + padding + "\",1]}\n"; err != nil || string(got) != want {
		t.Errorf("got %.40s, %v", got, err)
	}
	for _, target := range []any{new(any), new(map[string]string)} {
		if strictjson.Unmarshal([]byte(`{"a":"`+padding+`","\u0061":""}`), target) == nil {
			t.Errorf("a duplicate key passed into a %T", target)
		}
	}
}

func TestRoundTripSortsKeysAndMendsSurrogates(t *testing.T) {
	t.Parallel()
	var value any
	if err := strictjson.Unmarshal([]byte(`{"c":1,"b":"\ud83d","a":null}`), &value); err != nil {
		t.Fatal(err)
	}
	got, err := strictjson.Marshal(value)
	if want := "{\"a\":null,\"b\":\"\ufffd\",\"c\":1}"; err != nil || string(got) != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func TestLines(t *testing.T) {
	t.Parallel()
	want := []string{"one\r\n", "\n", strings.Repeat("x", 100_000) + "\n", "no final newline"}
	lines := strictjson.NewLines(strings.NewReader(strings.Join(want, "")))
	var got []string
	line, err := lines.Next()
	for ; err == nil; line, err = lines.Next() {
		got = append(got, string(line))
	}
	if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, io.EOF) {
		t.Errorf("ended with %v\n%s", err, diff)
	}
}

func TestLinesStopAtTheSizeLimit(t *testing.T) {
	t.Parallel()
	full := strings.Repeat("x", strictjson.MaxSize) + "\n"
	input := io.MultiReader(strings.NewReader(full), strings.NewReader("x"), strings.NewReader(full))
	lines := strictjson.NewLines(input)
	if line, err := lines.Next(); err != nil || len(line) != len(full) {
		t.Errorf("at the limit: got %d bytes, %v", len(line), err)
	}
	if _, err := lines.Next(); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("past the limit: got error %v, want it to name the limit", err)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte(`{"c":[1e3,-0.5,true],"b":"\ud83d\u00e9","a":null}`))
	f.Add([]byte(nested(strictjson.MaxDepth)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second any
		if strictjson.Unmarshal(data, &first) != nil {
			return
		}
		again, err := strictjson.Marshal(first)
		if err == nil {
			err = strictjson.Unmarshal(again, &second)
		}
		if !reflect.DeepEqual(first, second) || err != nil {
			t.Errorf("got %s, %v", again, err)
		}
	})
}
