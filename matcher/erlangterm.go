package matcher

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"leveret.example/leveret/frame"
)

// erlangTerm writes a value as RabbitMQ's error texts do. It does not wrap long ones, quote text
// beyond ASCII, or give floats an exponent.
func erlangTerm(v frame.Value) string {
	if n, ok := v.Int(); ok {
		return strconv.FormatInt(n, 10)
	}
	if f, ok := v.Float(); ok {
		text := strconv.FormatFloat(f, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	}
	switch v.Kind {
	case frame.KindVoid:
		return "undefined"
	case frame.KindBool:
		return strconv.FormatBool(v.IsTrue())
	case frame.KindTimestamp:
		return strconv.FormatUint(binary.BigEndian.Uint64(v.Data), 10)
	case frame.KindDecimal:
		return fmt.Sprintf("{%d,%d}", v.Data[0], binary.BigEndian.Uint32(v.Data[1:]))
	case frame.KindString, frame.KindBytes:
		return erlangBinary(v.Data)
	}
	var items []string
	for element := range v.Elements() {
		items = append(items, fmt.Sprintf("{%s,%s}", element.Kind, erlangTerm(element)))
	}
	for name, value := range v.Table().All() {
		items = append(items, fmt.Sprintf("{%s,%s,%s}", erlangBinary(name), value.Kind, erlangTerm(value)))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func erlangBinary(data []byte) string {
	unprintable := func(c byte) bool { return (c < ' ' || c > '~') && (c < '\b' || c > '\r') }
	if len(data) > 0 && !slices.ContainsFunc(data, unprintable) {
		return fmt.Sprintf("<<%q>>", data)
	}
	numbers := make([]string, len(data))
	for i, c := range data {
		numbers[i] = strconv.Itoa(int(c))
	}
	return "<<" + strings.Join(numbers, ",") + ">>"
}
