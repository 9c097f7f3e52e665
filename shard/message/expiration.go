package message

import (
	"errors"
	"fmt"
	"strconv"
)

// maxExpiration is ten years, in milliseconds.
const maxExpiration = 315_360_000_000

// ParseExpiration reads the expiration property as milliseconds. Its errors are RabbitMQ's.
func ParseExpiration(field []byte) (int64, error) {
	end := 0
	if len(field) > 0 && (field[0] == '+' || field[0] == '-') {
		end++
	}
	for end < len(field) && '0' <= field[end] && field[end] <= '9' {
		end++
	}
	ms, err := strconv.ParseInt(string(field[:end]), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, errors.New("no_integer")
	case end < len(field):
		return 0, fmt.Errorf("{leftover_string,%q}", string(field[end:]))
	case ms < 0:
		return 0, fmt.Errorf("{value_negative,%s}", string(field))
	case ms > maxExpiration:
		return 0, fmt.Errorf("{value_too_large,%s}", string(field))
	}
	return ms, nil
}
