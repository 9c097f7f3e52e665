package admin

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const (
	defaultPageSize = 100
	maxPageSize     = 500
)

// listing is a result that the query may sort, filter by name, divide into pages and narrow to columns.
type listing struct{ rows []any }

// listOf returns a listing of structs or maps, in their default order.
func listOf[Row any](rows []Row) listing {
	pointers := make([]any, len(rows))
	for i := range rows {
		pointers[i] = &rows[i]
	}
	return listing{pointers}
}

type page struct {
	FilteredCount int   `json:"filtered_count"`
	ItemCount     int   `json:"item_count"`
	Items         []any `json:"items"`
	Page          int   `json:"page"`
	PageCount     int   `json:"page_count"`
	PageSize      int   `json:"page_size"`
	TotalCount    int   `json:"total_count"`
}

// arrange returns a listing, or a page if the query asks for one.
func (l listing) arrange(r *request) (any, error) {
	query := r.URL.Query()
	if key := query.Get("sort"); key != "" {
		l.sortBy(strings.Split(key, "."))
	}
	if r.flag("sort_reverse") {
		slices.Reverse(l.rows)
	}
	if !query.Has("page") {
		return listing{narrowAll(l.rows, columnsOf(r))}, nil
	}

	p := page{TotalCount: len(l.rows)}
	var err error
	if p.Page, err = r.number("page", 1, 1, math.MaxInt32); err != nil {
		return nil, err
	}
	if p.PageSize, err = r.number("page_size", defaultPageSize, 1, maxPageSize); err != nil {
		return nil, err
	}
	rows, err := l.named(query.Get("name"), r.flag("use_regex"))
	if err != nil {
		return nil, err
	}
	p.FilteredCount, p.PageCount = len(rows), (len(rows)+p.PageSize-1)/p.PageSize
	if p.Page > max(1, p.PageCount) {
		return nil, &failure{http.StatusBadRequest, "page_out_of_range",
			fmt.Sprintf("Page out of range, page: %d page size: %d, len: %d", p.Page, p.PageSize, len(rows))}
	}
	rows = rows[(p.Page-1)*p.PageSize:]
	p.Items = narrowAll(append([]any{}, rows[:min(len(rows), p.PageSize)]...), columnsOf(r))
	p.ItemCount = len(p.Items)
	return p, nil
}

// named keeps the rows whose name holds a text or matches a pattern, in either case.
func (l listing) named(text string, isPattern bool) ([]any, error) {
	if text == "" {
		return l.rows, nil
	}
	if !isPattern {
		text = regexp.QuoteMeta(text)
	}
	pattern, err := regexp.Compile("(?i)" + text)
	if err != nil {
		return nil, badRequest("name: %v", err)
	}
	return slices.DeleteFunc(l.rows, func(row any) bool {
		name := fieldAt(row, []string{"name"})
		return name.Kind() != reflect.String || !pattern.MatchString(name.String())
	}), nil
}

func (l listing) sortBy(path []string) {
	type keyed struct {
		row    any
		number float64
		text   string
		place  int
	}
	keys := make([]keyed, len(l.rows))
	for i, row := range l.rows {
		key := keyed{row: row, place: i}
		switch v := fieldAt(row, path); {
		case v.CanInt():
			key.number = float64(v.Int())
		case v.CanUint():
			key.number = float64(v.Uint())
		case v.CanFloat():
			key.number = v.Float()
		case v.Kind() == reflect.String:
			key.text = v.String()
		case v.Kind() == reflect.Bool && v.Bool():
			key.number = 1
		}
		keys[i] = key
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.text, b.text), a.place-b.place)
	})
	for i, key := range keys {
		l.rows[i] = key.row
	}
}
