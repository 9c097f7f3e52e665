package ctl

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"
)

type printer struct {
	Options
	out io.Writer
}

func (p *printer) wantsJSON() bool { return p.Formatter == "json" }

// remark prints a line for people, which scripts switch off.
func (p *printer) remark(format string, values ...any) error {
	if p.Quiet || p.Silent || p.wantsJSON() {
		return nil
	}
	return p.line(fmt.Sprintf(format, values...))
}

func (p *printer) line(text string) error {
	_, err := fmt.Fprintln(p.out, printable(text))
	return err
}

// table prints the chosen columns of each item.
func (p *printer) table(columns []column, items []object) error {
	if p.wantsJSON() {
		return p.jsonRows(columns, items)
	}
	var text strings.Builder
	row := func(value func(column) string) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = printable(value(c))
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	if !p.NoTableHeaders && !p.Silent && len(items) > 0 {
		row(func(c column) string { return c.name })
	}
	for _, item := range items {
		row(func(c column) string { return cell(c.of(item)) })
	}
	if _, onTerminal := terminal(p.out); !onTerminal && p.Formatter == "table" {
		_, err := io.WriteString(p.out, text.String())
		return err
	}
	aligned := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}

// jsonRows prints an item a line, with its members in the order of the columns.
func (p *printer) jsonRows(columns []column, items []object) error {
	rows := make([]string, len(items))
	for i, item := range items {
		members := make([]string, len(columns))
		for j, c := range columns {
			members[j] = compact(c.name) + ":" + compact(c.of(item))
		}
		rows[i] = "\n{" + printable(strings.Join(members, ",")) + "}"
	}
	_, err := fmt.Fprintf(p.out, "[%s\n]\n", strings.Join(rows, ","))
	return err
}

// record prints the fields of one item, a line each.
func (p *printer) record(fields []column, item object) error {
	chosen := object{}
	var text strings.Builder
	for _, field := range fields {
		chosen[field.name] = field.of(item)
		fmt.Fprintf(&text, "%s: %s\n", field.name, printable(cell(chosen[field.name])))
	}
	if p.wantsJSON() {
		return p.line(compact(chosen))
	}
	_, err := io.WriteString(p.out, text.String())
	return err
}

func terminal(stream any) (descriptor int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func cell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case []any:
		cells := make([]string, len(value))
		for i, element := range value {
			cells[i] = cell(element)
		}
		return "[" + strings.Join(cells, ", ") + "]"
	}
	return compact(value)
}

// compact encodes a value made of JSON's own types, which cannot fail.
func compact(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}

// printable escapes whatever could move the cursor, split a row or reorder text. The escapes
// are JSON's, so JSON on one line keeps its meaning.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else if i := strings.IndexRune("\t\n\r", r); i >= 0 {
			safe.WriteString(`\` + "tnr"[i:i+1])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&safe, `\u%04x`, unit)
			}
		}
	}
	return safe.String()
}

// A URI holds the login's password before its last @, and may hold a key file's in its query.
// Both patterns stay within one JSON string.
var (
	loginPassword = regexp.MustCompile(`(://[^:/"]*:)(?:[^"\\]|\\.)*@`)
	queryPassword = regexp.MustCompile(`([?&]password=)(?:[^&"\\]|\\.)*`)
)

func withoutPasswords(text string) string {
	return loginPassword.ReplaceAllString(queryPassword.ReplaceAllString(text, "$1****"), "$1****@")
}
