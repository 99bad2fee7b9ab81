// With no argument, an HTTP/2 server with TLS, which prints its URL. With that URL, a client. At each
// SIGUSR1 it takes one step: it abandons a download, waits for a slow answer, and ends.
package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func answer(writer http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/slow" {
		time.Sleep(2 * time.Second)
		return
	}
	writer.Write(make([]byte, 1000))
	writer.(http.Flusher).Flush()
	<-request.Context().Done()
}

func main() {
	if len(os.Args) == 1 {
		server := httptest.NewUnstartedServer(http.HandlerFunc(answer))
		server.EnableHTTP2 = true
		server.StartTLS()
		fmt.Println(server.URL)
		select {}
	}
	steps := make(chan os.Signal, 1)
	signal.Notify(steps, syscall.SIGUSR1)
	client := http.Client{Transport: &http.Transport{
		ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	fmt.Println("ready")
	for _, path := range []string{"/endless", "/slow"} {
		<-steps
		began := time.Now()
		reply, err := client.Get(os.Args[1] + path)
		if err != nil || reply.ProtoMajor != 2 {
			panic(err)
		}
		waited := time.Since(began)
		reply.Body.Read(make([]byte, 1000))
		reply.Body.Close()
		fmt.Println(path, waited.Nanoseconds())
	}
	<-steps
}
