# The operator's image. The chart in deploy/ runs it.
ARG NODE_IMAGE=node:22-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
# Behind a mirror or a proxy with a CA of its own: --secret id=npmrc,src=FILE
RUN --mount=type=secret,id=npmrc npm ci --ignore-scripts --userconfig=/run/secrets/npmrc
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE}
WORKDIR /app
COPY package.json LICENSE ./
COPY bin bin
COPY assets assets
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
ENV NODE_ENV=production
USER 1000:1000
EXPOSE 8080
ENTRYPOINT ["node", "/app/bin/petri.js"]
CMD ["operator", "--config", "/etc/petri/config.yaml", "--port", "8080"]
