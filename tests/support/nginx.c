#include "support/nginx.h"

#include <signal.h>
#include <string.h>

nginx nginx_start(nginx_options options)
{
    nginx server = {.port = free_port()};
    const char *name = options.certificate;
    server.url = text("%s://127.0.0.1:%d", name ? "https" : "http", server.port);
    server.config = scratch(text("nginx-%d.conf", server.port));
    const char *config =
        text("daemon off; master_process off; pid nginx-%d.pid; error_log stderr;\n"
             "events { worker_connections 8000; multi_accept on; }\n"
             "http {\n"
             "  access_log off; keepalive_requests 100000000; client_max_body_size 0;\n"
             "  client_body_temp_path spool; proxy_temp_path spool; fastcgi_temp_path spool;\n"
             "  uwsgi_temp_path spool; scgi_temp_path spool;\n"
             "  %s\n"
             "  server { listen 127.0.0.1:%d backlog=8000%s; root .; %s }\n"
             "}\n",
             server.port, options.http ? options.http : "", server.port,
             name ? text(" ssl%s; ssl_certificate %s.pem; ssl_certificate_key %s.key",
                         options.without_http2 ? "" : " http2", name, name)
                  : "",
             options.server ? options.server : "");
    write_file(server.config, config, strlen(config));
    nginx_restart(&server);
    return server;
}

void nginx_restart(nginx *server)
{
    const char *const command[] = {"/usr/sbin/nginx", "-e", "stderr",       "-p",
                                   scratch(""),       "-c", server->config, NULL};
    server->process = process_serve(command, scratch("nginx.log"), server->port);
}

void nginx_stop(nginx *server)
{
    process_stop(server->process, SIGKILL);
}

static void certify(const char *key, const char *name, const char *issuer,
                    const char *alternative_names)
{
    const char *script = "cd \"$0\" && openssl req -x509 -days 2 -nodes -newkey $4 "
                         "-subj \"/CN=$1\" -out \"$1.pem\" -keyout \"$1.key\" "
                         "${2:+-CA \"$2.pem\" -CAkey \"$2.key\" -addext basicConstraints=CA:FALSE} "
                         "${3:+-addext \"subjectAltName=$3\"}";
    process_run((const char *const[]){"sh", "-c", script, scratch(""), name, issuer ? issuer : "",
                                      alternative_names ? alternative_names : "", key, NULL});
}

void make_certificate(const char *name, const char *issuer, const char *alternative_names)
{
    certify("ec -pkeyopt ec_paramgen_curve:P-256", name, issuer, alternative_names);
}

void make_rsa_certificate(const char *name, const char *issuer, const char *alternative_names)
{
    certify("rsa:2048", name, issuer, alternative_names);
}
