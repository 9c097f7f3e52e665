package admin

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

// maxColumns bounds the work that a query can ask for on each row.
const maxColumns = 256

// columnsOf returns the paths, such as message_stats.publish, that the query narrows rows to.
func columnsOf(r *request) (paths [][]string) {
	for column := range strings.SplitSeq(r.URL.Query().Get("columns"), ",") {
		if column != "" && len(paths) < maxColumns {
			paths = append(paths, strings.Split(column, "."))
		}
	}
	return paths
}

func narrowAll(rows []any, columns [][]string) []any {
	for i, row := range rows {
		rows[i] = narrow(row, columns)
	}
	return rows
}

// narrow returns the columns that the row has, or without any, the row.
func narrow(row any, columns [][]string) any {
	if columns == nil {
		return row
	}
	type object map[string]any
	narrowed := object{}
	for _, path := range columns {
		value := fieldAt(row, path)
		if !value.IsValid() {
			continue
		}
		parent, last := narrowed, len(path)-1
		for _, name := range path[:last] {
			child, ok := parent[name].(object)
			if !ok {
				child = object{}
				parent[name] = child
			}
			parent = child
		}
		parent[path[last]] = value.Interface()
	}
	return narrowed
}

// fieldAt finds a value by its names in JSON. It is invalid if the row has none.
func fieldAt(row any, path []string) reflect.Value {
	v := dereference(reflect.ValueOf(row))
	for _, name := range path {
		if v.Kind() == reflect.Slice { // a field table or raw JSON
			var object map[string]any
			text, _ := json.Marshal(v.Interface())
			_ = json.Unmarshal(text, &object) // what is no object has no fields
			v = reflect.ValueOf(object)
		}
		switch v.Kind() {
		case reflect.Struct:
			index, found := jsonFields(v.Type())[name]
			if !found {
				return reflect.Value{}
			}
			v, _ = v.FieldByIndexErr(index) // invalid behind a nil pointer
		case reflect.Map:
			v = v.MapIndex(reflect.ValueOf(name).Convert(v.Type().Key()))
		default:
			return reflect.Value{}
		}
		v = dereference(v)
	}
	return v
}

func dereference(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

var fieldsByType sync.Map

// jsonFields returns the indexes of a struct's tagged fields, by their names in JSON.
func jsonFields(t reflect.Type) map[string][]int {
	if known, found := fieldsByType.Load(t); found {
		return known.(map[string][]int)
	}
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Index
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}
