package admin

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"leveret.example/leveret/shard/tally"
)

// The types of metric.
const (
	gauge   = "gauge"
	counter = "counter"
)

// exposition is a page in Prometheus's text format.
type exposition struct {
	full net.Buffers // set aside, so that a long page is not copied as it grows
	text []byte
	name string // of the family being written
}

const pieceSize = 64 << 10

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// family starts a metric, whose samples must follow together.
func (e *exposition) family(name, kind, help string) *exposition {
	e.name = name
	e.text = append(e.text, "# HELP "+name+" "+help+"\n# TYPE "+name+" "+kind+"\n"...)
	return e
}

// sample adds a value to the current family. The labels are names and values in turn.
func (e *exposition) sample(value float64, labels ...string) { e.line("", value, labels...) }

func (e *exposition) line(suffix string, value float64, labels ...string) {
	if len(e.text) >= pieceSize {
		e.full, e.text = append(e.full, e.text), make([]byte, 0, pieceSize+pieceSize/8)
	}
	e.text = append(append(e.text, e.name...), suffix...)
	for i, opener := 0, byte('{'); i < len(labels); i, opener = i+2, ',' {
		e.text = append(append(append(e.text, opener), labels[i]...), `="`...)
		e.text = append(append(e.text, labelValue(labels[i+1])...), '"')
	}
	if len(labels) > 0 {
		e.text = append(e.text, '}')
	}
	e.text = append(strconv.AppendFloat(append(e.text, ' '), value, 'f', -1, 64), '\n')
}

// labelValue spells out a name that is not UTF-8: one such byte would fail the whole scrape, and
// replacing it could make two series one.
func labelValue(text string) string {
	if strings.ToValidUTF8(text, "") != text {
		text = strconv.QuoteToASCII(text)
	}
	return labelEscaper.Replace(text)
}

func (e *exposition) histogram(name, help string, times *tally.Times, bounds []time.Duration) {
	e.family(name, "histogram", help)
	for i, count := range times.AtMost(bounds) {
		e.line("_bucket", float64(count), "le", strconv.FormatFloat(bounds[i].Seconds(), 'f', -1, 64))
	}
	e.line("_bucket", float64(times.Count()), "le", "+Inf")
	e.line("_sum", times.Seconds)
	e.line("_count", float64(times.Count()))
}

func (e *exposition) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	limitSending(w)
	e.full = append(e.full, e.text)
	_, _ = e.full.WriteTo(w) // a scraper that has gone needs no telling
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
