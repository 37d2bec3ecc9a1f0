# Built by `make image`, which compiles the binaries and stages this file's context.
FROM scratch

# Empty for static binaries. `make soak` runs ones that are not.
COPY libraries/ /
COPY ca-certificates.crt /etc/ssl/certs/
COPY tranche tranche-operator /usr/local/bin/

ENV PATH=/usr/local/bin
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["tranche"]
