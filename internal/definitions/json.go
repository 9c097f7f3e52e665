package definitions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"leveret.example/leveret/frame"
)

// Tags read themselves from a list, or from the comma-separated string of older versions.
type Tags []string

// UnmarshalJSON drops empty tags and the space around the others.
func (t *Tags) UnmarshalJSON(data []byte) error {
	var (
		list   []string
		joined string
	)
	if json.Unmarshal(data, &joined) == nil {
		list = strings.Split(joined, ",")
	} else if json.Unmarshal(data, &list) != nil {
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[Tags]()}
	}
	*t = Tags{}
	for _, tag := range list {
		if tag = strings.TrimSpace(tag); tag != "" {
			*t = append(*t, tag)
		}
	}
	return nil
}

// MarshalJSON writes a list, also when there are none.
func (t Tags) MarshalJSON() ([]byte, error) { return marshal(append([]string{}, t...)) }

// marshal leaves <, > and & as they are, since patterns and URIs are full of them.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// toUTF8 follows a byte order mark. It refuses other encodings, which JSON's parser would garble.
func toUTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("the text is not UTF-8")
	}
	return text, nil
}

// unmarshal words errors so that they quote nothing of the data, which may hold passwords.
func unmarshal(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := data[:syntax.Offset]
		return fmt.Errorf("not JSON at line %d, column %d",
			1+bytes.Count(before, []byte("\n")), len(before)-1-bytes.LastIndexByte(before, '\n'))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return fmt.Errorf("%s must be %s", cmp.Or(field, "it"), expectation(mismatch.Type))
	}
	return err
}

func expectation(t reflect.Type) string {
	if t == reflect.TypeFor[Table]() {
		return fmt.Sprintf("an object, with names of up to %d bytes and at most %d levels", frame.MaxShortString, frame.MaxDepth)
	}
	return cmp.Or(map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Int64: "an integer", reflect.Slice: "a list",
	}[t.Kind()], "an object")
}
