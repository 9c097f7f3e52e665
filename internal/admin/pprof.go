package admin

import (
	"net/http"
	"net/http/pprof"
	"runtime"
	"sync"
)

func addProfileRoutes(routes *http.ServeMux) {
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	routes.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	routes.Handle("/debug/pprof/block", &sampled{name: "block", setRate: runtime.SetBlockProfileRate})
	routes.Handle("/debug/pprof/mutex", &sampled{name: "mutex", setRate: func(rate int) { runtime.SetMutexProfileFraction(rate) }})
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
