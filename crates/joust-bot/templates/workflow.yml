# Runs joust's bot. It checks out only the default branch, and no pull request can start it.
#
# Secrets: JOUST_VAULT_KEY, the model's key, and optionally JOUST_FORGE_TOKEN.
# Variables: JOUST_SOURCE, the git address of joust; JOUST_REVISION, the commit to build.
name: joust

on:
  schedule:
    - cron: "*/15 * * * *"
  workflow_dispatch:
    inputs:
      round:
        description: Run a round now
        type: boolean

permissions:
  actions: write
  contents: write
  issues: write
  pull-requests: write
  statuses: write

concurrency:
  group: joust
  cancel-in-progress: false

jobs:
  bot:
    # A contestant's fork has no such variable.
    if: vars.JOUST_REVISION != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      # GitHub stops the schedule of a public repository after 60 days in which nothing happens.
      - name: Keep the schedule on
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh api --method PUT "repos/$GITHUB_REPOSITORY/actions/workflows/joust.yml/enable"
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      # Only the program is cached: a pull request's workflow can read a cache.
      - uses: actions/cache@v4
        with:
          path: ~/joust
          key: joust-${{ vars.JOUST_REVISION }}
      - name: Install joust
        env:
          SOURCE: ${{ vars.JOUST_SOURCE }}
          REVISION: ${{ vars.JOUST_REVISION }}
        run: test -x ~/joust/bin/joust || cargo install --locked --root ~/joust --git "$SOURCE" --rev "$REVISION" joust
      - name: Allow the sandbox
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the bot
        env:
          ROUND: ${{ inputs.round && '--round' || '' }}
          JOUST_VAULT_KEY: ${{ secrets.JOUST_VAULT_KEY }}
{{secrets}}        # The log is public, and an error can name a held-out problem.
        run: |
          ~/joust/bin/joust bot --once --vault ${ROUND:+"$ROUND"} 2>/dev/null ||
            { echo "::error::The bot failed. Run it on your own machine to see why."; exit 1; }
