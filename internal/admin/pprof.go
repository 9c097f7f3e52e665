package admin

import (
	"net/http"
	"net/http/pprof"
	"runtime"
	"sync"
)

func init() {
	for pattern, serve := range map[string]http.Handler{
		"GET /debug/pprof":         http.HandlerFunc(pprof.Index),
		"GET /debug/pprof/{name}":  http.HandlerFunc(pprof.Index),
		"GET /debug/pprof/profile": http.HandlerFunc(pprof.Profile),
		"GET /debug/pprof/trace":   http.HandlerFunc(pprof.Trace),
		"GET /debug/pprof/symbol":  http.HandlerFunc(pprof.Symbol),
		"POST /debug/pprof/symbol": http.HandlerFunc(pprof.Symbol),
		"GET /debug/pprof/block":   &sampled{name: "block", setRate: runtime.SetBlockProfileRate},
		"GET /debug/pprof/mutex":   &sampled{name: "mutex", setRate: func(rate int) { runtime.SetMutexProfileFraction(rate) }},
	} {
		register(pattern, administrator, func(*server, *request) (any, error) { return serve, nil })
	}
}

// sampled serves a profile that costs time to gather, and so is on only while someone waits for it.
type sampled struct {
	name    string
	setRate func(int)

	lock    sync.Mutex
	readers int
}

func (s *sampled) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.addReaders(1)
	defer s.addReaders(-1)
	pprof.Handler(s.name).ServeHTTP(w, r)
}

func (s *sampled) addReaders(n int) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.readers += n
	s.setRate(min(s.readers, 1))
}
