FROM petri.local/busybox
RUN mkdir /www && echo hello >/www/index.html && chown -R 1000 /www
USER 1000
CMD ["httpd", "-f", "-p", "8080", "-h", "/www"]
