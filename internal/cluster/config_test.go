package cluster

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"leveret.example/leveret/internal/catalog"
)

const twoPeers = "n1=10.0.0.1:25672,rabbit@b=[::1]:1"

func TestPeersAreReadHoweverTheyAreSpaced(t *testing.T) {
	want := map[string]string{"n1": "10.0.0.1:25672", "rabbit@b": "[::1]:1"}
	for _, list := range []string{twoPeers, " n1 = 10.0.0.1:25672 ,\r\n rabbit@b=[::1]:1,\r\n"} {
		if got, err := ParsePeers(list); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %v, %v", list, got, err)
		}
	}
}

func TestBadPeersAreRefusedWithTheirCause(t *testing.T) {
	var crowd string
	for i := range catalog.MaxMembers + 1 {
		crowd += fmt.Sprintf("n%d=h%[1]d:1,", i)
	}
	for list, cause := range map[string]string{
		" , ":         "no node",
		"h:1":         "is not NAME=HOST:PORT",
		"=h:1":        "is not a node's name",
		"a b=h:1":     "is not a node's name",
		"a=h":         "must be HOST:PORT",
		"a=:1":        "must be HOST:PORT",
		"a=h:0":       "must be HOST:PORT",
		"a=h:65536":   "must be HOST:PORT",
		"a=h:amqp":    "must be HOST:PORT",
		"a=::1:1":     "must be HOST:PORT",
		"a=tcp://h:1": "must be HOST:PORT",
		"a=h:1 b=h:2": "must be HOST:PORT",
		"a=h b=h:2":   "must be HOST:PORT",
		"a=h:1,a=h:2": "listed twice",
		"a=h:1,b=h:1": "the same address",
		crowd:         "at most",
	} {
		if _, err := ParsePeers(list); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, not %q", list, err, cause)
		}
	}
}

func FuzzParsePeers(f *testing.F) {
	f.Add(twoPeers)
	f.Fuzz(func(t *testing.T, list string) {
		peers, err := ParsePeers(list)
		if err != nil {
			return
		}
		var entries []string
		for name, address := range peers {
			entries = append(entries, name+"="+address)
		}
		if again, err := ParsePeers(strings.Join(entries, ",")); err != nil || !maps.Equal(again, peers) {
			t.Fatalf("%v was read back as %v, %v", peers, again, err)
		}
	})
}

func TestASecretIsTheSameWhateverAnEditorAdds(t *testing.T) {
	const secret = "0123456789 abcdef"
	for text, want := range map[string]string{
		secret:                                   secret,
		"0123456789\nabcdef\n":                   secret,
		"\uFEFF\r\n0123456789\r\nabcdef\r\n\r\n": secret,
		"":                                       "",
		"short" + strings.Repeat("\n", 20):       "",
		strings.Repeat("x", maxSecretSize+1):     "",
	} {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadSecret(path); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%.40q gave %.40q, %v", text, got, err)
		}
	}
}
