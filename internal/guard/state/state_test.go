package state_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/strictjson"
	"picket/internal/guard/state"
	"picket/internal/store"
)

// The values below are typed out as releases stored them. Never change one to make a test pass.

const entry = `{"time":"0001-01-01T00:00:00Z","kind":"call","call":"c1","tool":"bash","digest":"9f","verdict":"ask",
"outcome":"run","by":"once","sandbox":"outside","rules":[{"id":"system.sudo","place":"system.toml:3"}],
"args":{"command":"sudo ls"},"findings":[{"detector":"jwt","placeholder":"[SECRET:jwt:0a1b2c]"}],
"summary":"sudo ls","exception":"[[exception]]"}`

// decodesWhole stores JSON under a key, reads it through the table, and encodes it again.
func decodesWhole[T any](t *testing.T, db *store.Store, table state.Table[T], id, key, stored string) {
	t.Helper()
	write := store.State{Key: key, Value: jsontext.Value(stored)}
	if err := db.Commit(store.Change{States: []store.State{write}}); err != nil {
		t.Fatal(err)
	}
	value, found, err := table.Get(db, id)
	if err != nil || !found {
		t.Errorf("%s: found %v, %v", key, found, err)
		return
	}
	again, err := strictjson.Marshal(table.Put(id, value, time.Now()).Value)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(parse(t, again), parse(t, []byte(stored))) {
		t.Errorf("%s: got %s, want %s", key, again, stored)
	}
}

func parse(t *testing.T, text []byte) (value any) {
	t.Helper()
	if err := strictjson.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func openStore(t *testing.T) *store.Store {
	t.Helper()
	db, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestTheStateOfTheFirstReleaseDecodesWhole(t *testing.T) {
	db := openStore(t)
	decodesWhole(t, db, state.Labels, "s", "label/s", `{
		"label":{"trust":1,"audience":[{"level":1,"groups":["@team"],"readers":["a@example.com"]}]},
		"lowered":[{"call":"bash (run curl)","to":"suspicious"}],"handed":{"trust":1},"root":"r"}`)
	decodesWhole(t, db, state.Inheritances, "s", "legacy/s", `{
		"piAgent":"/u/.pi/agent","cwd":"/u/p/src","project":"/u/p","ancestors":["r","p"],
		"packs":[{"id":"review","key":"1","profile":"readonly","owner":"r","rules":[
			{"tool":"deploy","verdict":"ask","args":{"env":"live"},"when":true,"preview":true,"reason":"It is live.",
			"title":"Deploy?","windowMs":60000,"trustedParents":["task"]}]}],
		"appa":{"byVariable":true,"byMarker":true,"off":true,"alwaysOn":"/u/marker",
			"choice":{"marker":"a.toml","config":"b.toml","installed":"/u/appa.toml","batteries":["/u/b"]}}}`)
	decodesWhole(t, db, state.Approvals, "s", "approvals/s", `[
		{"scope":"ab","covers":"every deploy call","granted":"2030-01-01T00:00:00Z"},
		{"scope":"cd","covers":"this call","granted":"2030-01-01T00:00:00Z","expires":"2030-01-01T01:00:00Z"}]`)
	decodesWhole(t, db, state.AskedCalls, "d", "asked/d", `{"ran":`+entry+`,"label":{"trust":1},"cause":`+entry+`}`)
	decodesWhole(t, db, state.HeldCalls, "d", "held/d", `{"id":"d","agent":"codex","session":"s","project":"/u/p",
		"asked":`+entry+`,"text":"Tool: bash","covers":"this call","expires":"2030-01-01T00:30:00Z"}`)
	decodesWhole(t, db, state.HeldAnswers, "d", "answer/d", `{"choice":"session","expires":"2030-01-01T00:30:00Z"}`)
	decodesWhole(t, db, state.HeldOrder, "", "held", `["d","e"]`)
	decodesWhole(t, db, state.Placeholders, "[SECRET:jwt:0a1b2c]", "placeholder/[SECRET:jwt:0a1b2c]", `"s"`)
	decodesWhole(t, db, state.Placeholders, "[EMAIL]", "placeholder/[EMAIL]", `""`)
	decodesWhole(t, db, state.Clocks, "", "clock", `{"believed":"2030-01-01T00:00:00Z","leap":"2031-01-01T00:00:00Z"}`)
	decodesWhole(t, db, state.AppaFamilies, "r", "appa/r", `"c2VhbGVk"`)
	decodesWhole(t, db, state.AppaPolicies, "k", "appa-policy/k", `"c2VhbGVk"`)
}

func TestTheTablesAddedSinceDecodeWhole(t *testing.T) {
	db := openStore(t)
	decodesWhole(t, db, state.NamedVariables, "", "named-variables", `["NPM_TOKEN"]`)
	decodesWhole(t, db, state.HeardSettings, "/u/app", "heard-settings//u/app", `"ab"`)
	decodesWhole(t, db, state.Floods, "jwt/0", "placeholders/jwt/0", `"AAobLA=="`)
	decodesWhole(t, db, state.PolicyFiles, "/u/picket.toml", "policy//u/picket.toml", `{
		"version":"ab","basis":"cd","changes":2,"compared":true,"trusted":true,"told":1,
		"safeguards":{"added":{"a":{"subject":"a rule"}},"opened":{"b":{"text":"opens"}},
			"closed":{"c":{"text":"ends"}}},
		"losses":[{"change":2,"text":"It drops a rule."}]}`)
}
