package perf

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// table prints as Markdown, padded so that it reads in a terminal too. Empty columns are left out.
type table struct {
	header []string
	rows   [][]string
	// textColumns is how many columns are aligned left. The rest hold numbers.
	textColumns int
}

func (t table) print(out io.Writer) {
	lines := make([]string, len(t.rows)+2)
	for column, title := range t.header {
		cells := []string{title, ""}
		for _, row := range t.rows {
			cells = append(cells, strings.ReplaceAll(row[column], "|", `\|`))
		}
		if !slices.ContainsFunc(cells[2:], func(cell string) bool { return cell != "" }) {
			continue
		}
		width := len("--:")
		for _, cell := range cells {
			width = max(width, utf8.RuneCountInString(cell))
		}
		cells[1] = strings.Repeat("-", width-1) + ":"
		if column < t.textColumns {
			cells[1], width = strings.Repeat("-", width), -width
		}
		for i, cell := range cells {
			lines[i] += fmt.Sprintf("| %*s ", width, cell)
		}
	}
	fmt.Fprint(out, strings.Join(lines, "|\n"), "|\n")
}
