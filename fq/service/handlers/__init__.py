"""One file for each kind of request. `fq.service.routes` lists them."""
