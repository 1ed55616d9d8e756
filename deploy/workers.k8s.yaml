# Workers on Kubernetes. They need a NATS server with JetStream, and these two secrets:
#
#   kubectl create secret generic joust-keys --from-literal=OPENROUTER_KEY=...
#   kubectl create secret generic joust-nats --from-file=worker.creds --from-file=ca.pem
apiVersion: apps/v1
kind: Deployment
metadata:
  name: joust-worker
spec:
  replicas: 4
  selector:
    matchLabels: { app: joust-worker }
  template:
    metadata:
      labels: { app: joust-worker }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      # On SIGTERM a worker finishes its steps, so allow for the longest.
      terminationGracePeriodSeconds: 900
      automountServiceAccountToken: false
      # The sandbox makes namespaces and mounts of its own, inside the pod's user namespace.
      hostUsers: false
      securityContext: { fsGroup: 65534 }
      containers:
        - name: worker
          # Yours, from deploy/Containerfile. Run the arena from the same one.
          image: joust:0.1.0
          args: [worker, "--queue=tls://nats:4222", --jobs=4, --log=info, "--metrics=0.0.0.0:9464"]
          env:
            - { name: NATS_CREDS, value: /nats/worker.creds }
            - { name: NATS_CA, value: /nats/ca.pem }
          envFrom:
            - secretRef: { name: joust-keys }
          ports:
            - { name: metrics, containerPort: 9464 }
          # --jobs times the lane's limits.memory_mb, and a little more.
          resources:
            requests: { cpu: "2", memory: 9Gi }
            limits: { memory: 9Gi }
          securityContext:
            allowPrivilegeEscalation: false
            procMount: Unmasked
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
          volumeMounts:
            - { name: cache, mountPath: /cache }
            - { name: nats, mountPath: /nats, readOnly: true }
      volumes:
        - { name: cache, emptyDir: {} }
        - { name: nats, secret: { secretName: joust-nats } }
