package server

import (
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/wire"
)

func (s *Server) bookRoutes() {
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: "/v1/books", ID: "listBooks", Summary: "List the books that the token may read", Right: api.Read, Load: Quick,
	}, func(c *Call, _ *None) (out wire.BookList, err error) {
		out.Books, err = c.Books()
		return out, err
	})
	HandleJSON(s, Route{
		Method: http.MethodPost, Path: "/v1/books", ID: "createBook", Summary: "Create a book", Right: api.Admin, Load: Quick,
		Body: Content{wire.JSON: wire.NewBook{}}, Status: http.StatusCreated,
	}, s.createBook)
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: bookPath, ID: "getBook", Summary: "Describe a book", Right: api.Read, Load: Quick,
	}, onBook(func(c *Call, r *Reading, _ *None) (api.BookInfo, error) { return r.Info(c.ctx) }))
	HandleJSON(s, Route{
		Method: http.MethodPatch, Path: bookPath, ID: "alterBook", Summary: "Change the settings that are given", Right: api.Admin, Load: Quick,
		Body: Content{wire.JSON: api.Settings{}},
	}, onBook(alterBook))
	HandleJSON(s, Route{
		Method: http.MethodDelete, Path: bookPath, ID: "dropBook", Summary: "Delete a book and all its events", Right: api.Admin, Load: Quick,
	}, func(c *Call, _ *None) (None, error) { return None{}, s.Store.Drop(c.ctx, c.Request.PathValue("book")) })
	HandleJSON(s, Route{
		Method: http.MethodPost, Path: bookPath + "/compact", ID: "compactBook", Summary: "Seal recent events and merge small blocks", Right: api.Admin, Load: Job,
	}, onBook(func(c *Call, r *Reading, _ *None) (None, error) { return None{}, r.Compact(c.ctx) }))
	HandleJSON(s, Route{
		Method: http.MethodPost, Path: bookPath + "/verify", ID: "verifyBook", Summary: "Check every stored byte, and rebuild what is derived", Right: api.Admin, Load: Job,
	}, onBook(func(c *Call, r *Reading, _ *None) (api.Verification, error) { return r.Verify(c.ctx) }))
}

func (s *Server) createBook(c *Call, _ *None) (info api.BookInfo, err error) {
	var wanted wire.NewBook
	if err := c.Decode(&wanted); err != nil {
		return info, err
	}
	if err := c.Allow(api.Admin, wanted.Name); err != nil {
		return info, err
	}
	if brand, err := id.ParseBrand(wanted.Brand); err == nil {
		if other, err := s.Store.Engine.NameOf(brand); err == nil && c.Allow(api.Read, other) != nil {
			return info, apierr.Errorf(api.ErrExists, "the brand %s belongs to another book", brand)
		}
	}
	book, err := s.Store.Create(c.ctx, wanted.Name, wanted.Settings)
	if err != nil {
		return info, err
	}
	c.Header().Set("Location", "/v1/books/"+wanted.Name)
	return book.Info(c.ctx)
}

func alterBook(c *Call, r *Reading, _ *None) (info api.BookInfo, err error) {
	var settings api.Settings
	if err := c.Decode(&settings); err != nil {
		return info, err
	}
	if err := r.Alter(c.ctx, settings); err != nil {
		return info, err
	}
	return r.Info(c.ctx)
}

func (s *Server) tokenRoutes() {
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: "/v1/tokens", ID: "listTokens", Summary: "List the tokens", Right: Unlimited, Load: Quick,
	}, func(c *Call, _ *None) (out wire.TokenList, err error) {
		out.Tokens, err = s.Tokens.Tokens(c.ctx)
		return out, err
	})
	HandleJSON(s, Route{
		Method: http.MethodPost, Path: "/v1/tokens", ID: "createToken", Summary: "Create a token", Right: Unlimited, Load: Quick,
		Description: "Only this answer has the secret. From the first token on, every request needs one.",
		Body:        Content{wire.JSON: api.Grant{}}, Status: http.StatusCreated,
	}, func(c *Call, _ *None) (api.Token, error) {
		var grant api.Grant
		if err := c.Decode(&grant); err != nil {
			return api.Token{}, err
		}
		defer s.Store.Engine.AwaitOthers()
		defer s.tokensChanged(c)
		return s.Tokens.CreateToken(c.ctx, grant)
	})
	HandleJSON(s, Route{
		Method: http.MethodDelete, Path: "/v1/tokens/{id}", ID: "revokeToken", Summary: "Revoke a token, and end its requests", Right: Unlimited, Load: Quick,
	}, func(c *Call, _ *None) (None, error) {
		defer s.Store.Engine.AwaitOthers()
		defer s.tokensChanged(c)
		return None{}, s.Tokens.RevokeToken(c.ctx, c.Request.PathValue("id"))
	})
}
