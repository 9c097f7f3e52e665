package definitions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"leveret.example/leveret/frame"
	"leveret.example/leveret/internal/catalog"
)

type countingJournal struct{ appends int }

func (j *countingJournal) Append([]byte) error    { j.appends++; return nil }
func (j *countingJournal) Rewrite([][]byte) error { return nil }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertSame(t *testing.T, what string, got, want any) {
	t.Helper()
	if got, want := fmt.Sprint(got), fmt.Sprint(want); got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func newCatalog(t testing.TB) (*catalog.Catalog, *countingJournal) {
	c, journal := catalog.New(nil, slog.Default()), new(countingJournal)
	must(t, c.Load(journal, nil))
	c.Start()
	t.Cleanup(c.Close)
	return c, journal
}

func sample(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".json")
	must(t, err)
	return data
}

// itemsOf lists a document's items in a form that ignores order and spacing.
func itemsOf(t *testing.T, data []byte) string {
	var (
		document map[string]any
		lines    []string
	)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	must(t, decoder.Decode(&document))
	for _, s := range sections {
		list, _ := document[s.name].([]any)
		for _, item := range list {
			delete(item.(map[string]any), "default_queue_type") // RabbitMQ 4.2 has it in the metadata only
			lines = append(lines, fmt.Sprint(s.name, item))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestExportGivesBackWhatRabbitMQExported(t *testing.T) {
	original := sample(t, "rabbitmq-4.2")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(original)
	must(t, err)
	windows := append([]byte("\uFEFF"), bytes.ReplaceAll(original, []byte("\n"), []byte("\r\n"))...)
	for name, data := range map[string][]byte{"as exported": original, "UTF-16": utf16, "BOM and CRLF": windows} {
		c, _ := newCatalog(t)
		must(t, Import(c, data, Options{}))
		must(t, c.Do(&catalog.DeclareQueue{QueueSpec: catalog.QueueSpec{VHost: "defs-shop", Name: "exclusive", Owner: catalog.Owner{Node: 1}}}))
		exported, err := Export(c, "4.2.5")
		must(t, err)
		assertSame(t, name, itemsOf(t, exported), itemsOf(t, original))
		assertSame(t, "the password works", c.User("defs-alice").HasPassword("wonderland"), true)
	}
}

func TestOneVHost(t *testing.T) {
	c, _ := newCatalog(t)
	data := sample(t, "rabbitmq-4.2-vhost")
	assertSame(t, "into an absent vhost", Import(c, data, Options{VHost: "copy"}), `vhost "copy" not found`)
	must(t, c.Do(&catalog.SetVHost{Name: "copy"}))
	must(t, Import(c, data, Options{VHost: "copy"}))
	must(t, Import(c, sample(t, "rabbitmq-4.2"), Options{VHost: "copy"}))
	assertSame(t, "users and other vhosts", []bool{c.User("defs-alice") == nil, c.VHost("defs-shop") == nil}, []bool{true, true})
	exported, err := ExportVHost(c.VHost("copy"), "4.2.5")
	must(t, err)
	assertSame(t, "items", itemsOf(t, exported), itemsOf(t, data))
}

func TestOlderForms(t *testing.T) {
	c, _ := newCatalog(t)
	var log bytes.Buffer
	must(t, Import(c, sample(t, "older-forms"), Options{Actor: "plain", Logger: slog.New(slog.NewTextHandler(&log, nil))}))
	for name, tags := range map[string][]string{"unlabelled": {"administrator", "monitoring"}, "labelled": nil, "plain": {"administrator"}} {
		assertSame(t, name, []any{c.User(name).HasPassword("secret"), c.User(name).Tags}, []any{true, tags})
	}
	q := c.VHost("/").Queue([]byte("q"))
	assertSame(t, "queue", []any{q.Durable, q.Type(), q.Applied().Policy}, []any{true, "classic", "mirror"})
	assertSame(t, "limits", c.VHost("/").Spec().Limits, catalog.Limits{catalog.MaxQueues: 0})
	assertSame(t, "warnings", strings.Count(log.String(), "skipping"), 4)
	must(t, c.CheckResource("plain", "/", catalog.Configure, catalog.KindQueue, "q"))
}

func TestImportIsOneEntryAndThenNone(t *testing.T) {
	for _, name := range []string{"rabbitmq-4.2", "older-forms"} {
		c, journal := newCatalog(t)
		for range 2 {
			must(t, Import(c, sample(t, name), Options{}))
			assertSame(t, name+": entries", journal.appends, 1)
		}
	}
}

func TestFaultsAreNamedAndChangeNothing(t *testing.T) {
	for members, want := range map[string]string{
		`"users": [{"name": "u", "password": hunter2}]`:                           `not JSON at line 2, column 37`,
		`"users": [{"name": "u", "password": 12345}]`:                             `users[0] "u": password must be a string`,
		`"users": [{"name": "u", "password_hash": "hunter2!"}]`:                   `users[0] "u": password_hash is not base64`,
		`"users": [{"name": "u", "password": "hunter2", "password_hash": ""}]`:    `users[0] "u": password and password_hash are both given`,
		`"users": [{"name": "u", "password_hash": "", "hashing_algorithm": "x"}]`: `users[0] "u": unknown hashing algorithm 'x'`,
		`"users": [{"name": "u", "tags": 1}]`:                                     `users[0] "u": tags must be a list`,
		`"users": [{"name": "caf` + "\xe9" + `"}]`:                                `the text is not UTF-8`,
		`"users": {}`: `users: it must be a list`,
		`"permissions": [{"vhost": "v", "user": "u"}]`:                    `permissions[0] of "u" in vhost "v": user u not found`,
		`"policies": [{"vhost": "v", "name": "p"}]`:                       `policies[0] "p" in vhost "v": pattern is missing`,
		`"queues": [{"name": "q"}]`:                                       `queues[0] "q": vhost is missing`,
		`"queues": [{"name": "q", "vhost": "w"}]`:                         `queues[0] "q" in vhost "w": vhost w not found`,
		`"queues": [{"name": "q", "vhost": "v"}, {"vhost": "v"}]`:         `queues[1] "" in vhost "v": name is empty`,
		`"queues": [{"name": "q", "vhost": "v", "durable": "true"}]`:      `queues[0] "q" in vhost "v": durable must be true or false`,
		`"exchanges": [{"name": "x", "vhost": "v", "arguments": "none"}]`: `exchanges[0] "x" in vhost "v": arguments must be an object`,
		`"bindings": [{"vhost": "v", "source": "amq.topic", "destination": "q", "destination_type": "queue"}]`: `bindings[0] ` +
			`from "amq.topic" to "q" in vhost "v": no queue 'q'`,
	} {
		c, journal := newCatalog(t)
		got := fmt.Sprint(Import(c, []byte(`{"vhosts": [{"name": "v"}],`+"\n"+members+"}"), Options{}))
		if !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "12345") {
			t.Errorf("got %s\nwant %s", got, want)
		}
		assertSame(t, "vhost and entries", []any{c.VHost("v") == nil, journal.appends}, []any{true, 0})
	}
}

func TestTableToJSON(t *testing.T) {
	table, err := frame.TableOf(map[string]any{
		"bytes": []byte("b"), "decimal": frame.Value{Kind: frame.KindDecimal, Data: []byte{2, 0, 0, 0, 105}}, "nan": math.NaN(),
		"time": frame.Value{Kind: frame.KindTimestamp, Data: frame.IntValue(9).Data}, "void": nil, "whole": 2.0,
	})
	text, unwritten := json.Marshal(Table(table))
	must(t, cmp.Or(err, unwritten))
	assertSame(t, "text", string(text), `{"bytes":"b","decimal":1.05,"nan":"NaN","time":9,"void":null,"whole":2.0}`)
}

func TestTableRefusesWhatAFrameCannotHold(t *testing.T) {
	for _, text := range []string{
		`{"` + strings.Repeat("n", 256) + `": 1}`, `{"n": 1e999}`, `[1]`,
		`{"n": ` + strings.Repeat("[", frame.MaxDepth) + strings.Repeat("]", frame.MaxDepth) + `}`,
	} {
		assertSame(t, "refused", json.Unmarshal([]byte(text), new(Table)) != nil, true)
	}
}

// The time per binding is the same for each count.
func BenchmarkImport(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			ex, in := newExporter(false), scope{"v"}
			ex.add("vhosts", vhost{named: named{"v"}})
			for i := range count {
				name := strconv.Itoa(i / 10)
				if i%10 == 0 {
					ex.add("queues", queue{named: named{name}, scope: in})
				}
				ex.add("bindings", binding{"amq.topic", in, name, catalog.KindQueue, fmt.Sprintf("orders.%d.*", i), nil})
			}
			data, err := ex.finish("4.2.5", map[string]any{})
			must(b, err)
			for b.Loop() {
				c, _ := newCatalog(b)
				must(b, Import(c, data, Options{}))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/binding")
		})
	}
}
