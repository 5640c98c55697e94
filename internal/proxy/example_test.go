package proxy_test

import (
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/cordon/cordon/internal/proxy"
)

func Example() {
	server, err := proxy.New(proxy.Config{
		Allow:     []string{"**.example.com"},
		OnRefusal: func(r proxy.Refusal) { fmt.Println(r.Client, r.Host, r.Reason) },
	})
	if err != nil {
		panic(err)
	}
	defer server.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go func() { _ = server.Serve(listener) }()

	via := &url.URL{Scheme: "http", User: url.User("build"), Host: listener.Addr().String()}
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(via)}}
	resp, err := client.Get("http://other.test/")
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status)
	// Output:
	// build other.test network.domains does not allow it
	// 403 Forbidden
}
