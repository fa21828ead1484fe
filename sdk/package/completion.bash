source <(q7 --completion)
