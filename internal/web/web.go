// Package web is the server's pages. They are rendered here, charts included,
// from embedded templates. A small script keeps them live by fetching the same
// URL again and merging the answer into the document.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/wire"
)

//go:embed templates assets
var files embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type site struct {
	server *server.Server
	// saving makes the check of a draft's base and its save one step.
	saving sync.Mutex
}

// Mount adds the pages to a server that is not yet serving.
func Mount(s *server.Server) {
	w := &site{server: s}
	const get, post, book = http.MethodGet, http.MethodPost, "/books/{book}"
	w.page(get, "/{$}", api.Read, w.books)
	w.page(get, book, api.Read, board)
	w.page(get, book+"/subjects", api.Read, subjects)
	w.page(get, book+"/subjects/{subject}", api.Read, subject)
	w.page(get, book+"/subject", api.Read, subject)
	w.page(get, book+"/events", api.Read, events)
	w.page(get, book+"/names", api.Read, names)
	w.page(get, book+"/balances", api.Read, balances)
	w.page(get, book+"/statement", api.Read, statement)
	w.page(get, book+"/process", api.Read, editProcess)
	w.page(post, book+"/process", api.Read, editProcess)
	w.page(post, book+"/process/save", api.Admin, w.saveProcess)
	w.page(get, "/books/{rest...}", api.Read, func(*page) error { return apierr.Errorf(api.ErrNotFound, "there is no such page") })
	w.page(get, "/login", server.Public, w.askForToken)
	w.page(post, "/login", server.Public, w.signIn)
	w.page(post, "/logout", server.Public, signOut)
	s.Handle(server.Route{Method: get, Path: "/assets/{version}/{file}", Right: server.Public, Load: server.Quick}, serveAsset)
}

func (w *site) page(method, pattern string, right api.Right, handler func(*page) error) {
	route := server.Route{Method: method, Path: pattern, Right: right, Secret: w.secret, Fail: w.fail}
	if right == server.Public {
		route.Load = server.Quick
	}
	w.server.Handle(route, func(c *server.Call) error {
		p := w.newPage(c)
		defer p.parts.Wait() // so that abandoned parts still count against the server's limits
		if err := p.open(); err != nil {
			return err
		}
		if p.isUnchanged() {
			c.Writer().WriteHeader(http.StatusNoContent)
			return nil
		}
		return handler(p)
	})
}

// fail answers an error with a page or, for want of a token, asks for one.
func (w *site) fail(c *server.Call, problem *wire.Problem) {
	p := w.newPage(c)
	if problem.Status == http.StatusUnauthorized && c.Request.Method == http.MethodGet {
		_ = p.redirect("/login?next=" + url.QueryEscape(c.Request.URL.RequestURI())) // it cannot fail
		return
	}
	if name := c.Request.PathValue("book"); c.Allow(api.Read, name) == nil {
		_ = p.openBook(name) // the page only lacks its tabs
	}
	p.Title, p.status = problem.Title, problem.Status
	_ = p.render("error", struct { // there is nobody left to tell
		*page
		Problem *wire.Problem
	}{p, problem})
}

var templates = sync.OnceValues(func() (*template.Template, error) {
	return template.New("").Funcs(functions()).ParseFS(files, "templates/*.html")
})

// render answers with a template, whose data embeds the page.
func (p *page) render(name string, data any) error {
	all, err := templates()
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := all.ExecuteTemplate(&html, name+".html", data); err != nil {
		return err
	}
	header := p.call.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "same-origin")
	const mediaType = "text/html; charset=utf-8"
	if err := p.call.Send(p.status, mediaType, html.Bytes()); err != nil || !p.Pending {
		return err
	}
	return p.call.Stream(mediaType).Flush() // before waiting for the parts that were abandoned
}

func (p *page) redirect(to string) error {
	p.call.Header().Set("Location", to)
	p.call.Writer().WriteHeader(http.StatusSeeOther)
	return nil
}

// assetRoot changes whenever an asset does, so browsers may keep them for good.
var assetRoot = sync.OnceValue(func() string {
	var hash uint64
	names, _ := fs.Glob(files, "assets/*") // embedded files cannot fail to be read
	for _, name := range names {
		content, _ := files.ReadFile(name)
		hash = xxh3.HashSeed(content, hash)
	}
	return "/assets/" + strconv.FormatUint(hash, 36) + "/"
})

// The system's own table of types is wrong about scripts on some machines.
var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func serveAsset(c *server.Call) error {
	name := c.Request.PathValue("file")
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		return apierr.Errorf(api.ErrNotFound, "there is no such file")
	}
	if c.Request.URL.Path == assetRoot()+name {
		c.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	return c.Send(http.StatusOK, assetTypes[path.Ext(name)], content)
}
