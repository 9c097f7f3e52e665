package console

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestFilesAreServedAndRevalidated(t *testing.T) {
	ask := func(method, path, tag string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		request.Header.Set("If-None-Match", tag)
		Handler().ServeHTTP(answer, request)
		return answer
	}
	tag := ask("GET", "/", "").Header().Get("ETag")
	for _, c := range []struct {
		method, path string
		status       int
	}{
		{"GET", "/", http.StatusNotModified},
		{"GET", "/js/main.js", http.StatusOK},
		{"GET", "/js", http.StatusNotFound},
		{"GET", "/../console.go", http.StatusNotFound},
		{"POST", "/", http.StatusMethodNotAllowed},
	} {
		if got := ask(c.method, c.path, tag).Code; got != c.status {
			t.Errorf("%s %s: status %d, want %d", c.method, c.path, got, c.status)
		}
	}
}
