package admin

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"

	"leveret.example/leveret/internal/definitions"
)

func init() {
	for _, path := range []string{"/api/definitions", "/api/definitions/{vhost}", "/api/all-configuration"} {
		register("GET "+path, administrator, (*server).exportDefinitions)
		register("POST "+path, administrator, (*server).importDefinitions)
	}
}

func (s *server) exportDefinitions(r *request) (any, error) {
	export := func() ([]byte, error) { return definitions.Export(s.Catalog, s.RabbitMQVersion) }
	if r.vhost != nil {
		export = func() ([]byte, error) { return definitions.ExportVHost(r.vhost, s.RabbitMQVersion) }
	}
	text, err := export()
	answer := reply{status: http.StatusOK, body: json.RawMessage(text)}
	if name := r.URL.Query().Get("download"); name != "" {
		answer.disposition = mime.FormatMediaType("attachment", map[string]string{"filename": name})
	}
	return answer, err
}

// importDefinitions takes JSON, or a form with it in the field "file".
func (s *server) importDefinitions(r *request) (any, error) {
	r.Body = http.MaxBytesReader(nil, r.Body, definitions.MaxSize+maxBodySize)
	if form, err := r.MultipartReader(); err == nil {
		part, err := form.NextPart()
		for err == nil && part.FormName() != "file" {
			part, err = form.NextPart()
		}
		if err != nil {
			return nil, required[io.Reader]("file", nil)
		}
		r.Body = part
	}
	text, err := r.read(definitions.MaxSize)
	if err != nil {
		return nil, err
	}
	err = definitions.Import(s.Catalog, text, definitions.Options{VHost: r.PathValue("vhost"), Actor: r.user.Name, Logger: s.Logger})
	return nil, badRequestFrom(err)
}
