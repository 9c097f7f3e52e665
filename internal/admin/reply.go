package admin

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

const (
	// sendTimeout frees what an answer holds when its client stops reading.
	sendTimeout = 2 * time.Minute
	listBuffer  = 128 << 10
)

// reply is a result that is sent as it is. A nil body sends none.
type reply struct {
	status                int
	body                  any
	location, disposition string
}

// shape applies the query's sorting, pages and columns to a handler's result.
func shape(result any, r *request) (any, error) {
	switch result := result.(type) {
	case nil, reply, http.Handler:
		return result, nil
	case listing:
		return result.arrange(r)
	}
	return narrow(result, columnsOf(r)), nil
}

func send(w http.ResponseWriter, r *request, result any) {
	answer := reply{status: http.StatusOK, body: result}
	switch result := result.(type) {
	case nil:
		answer.status = http.StatusNoContent
	case reply:
		answer = result
	case http.Handler:
		result.ServeHTTP(w, r.Request)
		return
	}
	for name, value := range map[string]string{"Location": answer.location, "Content-Disposition": answer.disposition} {
		if value != "" {
			w.Header().Set(name, value)
		}
	}
	if answer.body == nil {
		w.WriteHeader(answer.status)
		return
	}
	limitSending(w)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	if encode(w, answer.body) != nil {
		panic(http.ErrAbortHandler) // so that half an answer cannot pass for a whole one
	}
}

func limitSending(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sendTimeout)) // if this fails, so does the write
}

// encode writes a listing row by row, so that its text is never in memory all at once.
func encode(w io.Writer, body any) error {
	list, isList := body.(listing)
	if !isList {
		return json.NewEncoder(w).Encode(body)
	}
	out := bufio.NewWriterSize(w, listBuffer) // it keeps its first error for the flush
	encoder := json.NewEncoder(out)
	_ = out.WriteByte('[')
	for i, row := range list.rows {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	_ = out.WriteByte(']')
	return out.Flush()
}
