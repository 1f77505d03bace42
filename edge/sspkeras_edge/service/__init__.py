"""`sspkeras-edge run`: packets and fixes in, a current profile and answers to queries out."""
