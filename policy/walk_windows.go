package policy

const openDirectory = 0
